"""The methods and outputs by name. The command line reads this before anything heavy is loaded."""

from collections.abc import Iterable

from mfcli.errors import OptionError

METHODS = ("rpca", "pcp", "svd", "nmf")
MOST_SENSITIVITY = 10  # far past this, noise swamps the fit and masks shrink again
BEFORE_AND_AFTER = 2  # seconds of an event's clip
ENDINGS = {
    "background": ".background.mp4",
    "foreground": ".foreground.mp4",
    "mask": ".mask.mkv",
    "plate": ".plate.png",
    "preview": ".preview.mp4",
    "events": ".events.csv",
    "clips": ".event",
    "review": ".review.html",
    "digest": ".digest.mp4",
    "tracks": ".tracks.csv",
    "boxes": ".boxes.csv",
    "residual": ".residual.tif",
    "lowrank": ".lowrank.tif",
    "factors": ".factors.npz",
    "cutout": ".cutout.mov",
    "cutout-frames": ".cutout",
    "clean": ".clean.mp4",
}
MEANINGS = {
    "background": "the low-rank part L, as video",
    "foreground": "what the mask covers, on black",
    "mask": "white where something is, as lossless video",
    "plate": "the empty scene, or under a pan its panorama",
    "preview": "input, background and foreground side by side",
    "events": "when something moves, as CSV",
    "clips": "a video of each event",
    "review": "a web page of the events; in a batch also index.html",
    "digest": "all events in a row, as one video",
    "tracks": "each object's number and place in each frame, as CSV",
    "boxes": "a box around each part of each mask, as CSV",
    "residual": "the sparse part S, as a float TIFF stack",
    "lowrank": "L at the input's depth, as a TIFF stack",
    "factors": "L as U, s and Vt, for numpy",
    "cutout": "the foreground with soft alpha, as ProRes 4444",
    "cutout-frames": "the same as numbered PNG files",
    "clean": "the clip without what moves or its shadows",
}
DEFAULT_OUTPUTS = ("background", "foreground", "mask", "plate")
LIVE_OUTPUTS = ("clips", "events", "mask")
TABLE_ENDINGS = {"factors": ".factors.npz", "residual": ".residual.npy"}


def parse_outputs(names: str | Iterable[str]) -> tuple[str, ...]:
    """Known names, each once, from a list or from text with commas."""
    if not isinstance(names, Iterable):
        raise OptionError(f"--outputs must be a list of names, not {names!r}")
    listed = [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in listed or [""]:
        if name not in ENDINGS:
            raise OptionError(f"there is no output '{name}'; choose from {', '.join(ENDINGS)}")
    return tuple(dict.fromkeys(listed))


def parse_live_outputs(names: str | Iterable[str] | None) -> tuple[str, ...]:
    chosen = LIVE_OUTPUTS[:1] if names is None else parse_outputs(names)
    if unfit := [name for name in chosen if name not in LIVE_OUTPUTS]:
        raise OptionError(
            f"watch has no output '{unfit[0]}'; choose from {', '.join(LIVE_OUTPUTS)}"
        )
    return chosen


def check_method(method: str, rank: int | None, lam: float | None, has_background: bool) -> None:
    """Refuse an option that the method would ignore."""
    if method not in METHODS:
        raise OptionError(f"there is no method '{method}'; choose from {', '.join(METHODS)}")
    if lam is not None and method != "pcp":
        raise OptionError("--lambda goes with --method pcp")
    if rank is not None and method == "pcp":
        raise OptionError("--method pcp finds its own rank; a smaller --lambda lowers it")
    if has_background and method != "rpca":
        raise OptionError("--background goes with --method rpca")

"""Matrix factorization for images and video.

Each public name is imported when it is first used, so that importing the package costs nothing.
"""

# Not typing's: until the command has taken over Ctrl-C, any import is a window for a traceback.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from mfcli.api.completion import FillResult, fill
    from mfcli.api.compression import compress
    from mfcli.api.compression_results import CompressResult, DecompressResult
    from mfcli.api.decompression import decompress
    from mfcli.api.factorizations import nmf, pcp, randomized_svd
    from mfcli.api.separation import SeparateResult, separate
    from mfcli.api.spectrum import InspectResult, inspect
    from mfcli.api.watching import Notice, watch
    from mfcli.errors import InputError, LimitError, MfError, OptionError, OutputError, TargetError
    from mfcli.linalg.factors import Factors

__version__ = "0.2.0"
__all__ = [
    "CompressResult",
    "DecompressResult",
    "Factors",
    "FillResult",
    "InputError",
    "InspectResult",
    "LimitError",
    "MfError",
    "Notice",
    "OptionError",
    "OutputError",
    "SeparateResult",
    "TargetError",
    "compress",
    "decompress",
    "fill",
    "inspect",
    "nmf",
    "pcp",
    "randomized_svd",
    "separate",
    "watch",
]

_MODULES = {
    "api.completion": ("fill", "FillResult"),
    "api.compression": ("compress",),
    "api.compression_results": ("CompressResult", "DecompressResult"),
    "api.decompression": ("decompress",),
    "api.factorizations": ("randomized_svd", "pcp", "nmf"),
    "api.separation": ("separate", "SeparateResult"),
    "api.spectrum": ("inspect", "InspectResult"),
    "api.watching": ("watch", "Notice"),
    "errors": ("InputError", "LimitError", "MfError", "OptionError", "OutputError", "TargetError"),
    "linalg.factors": ("Factors",),
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"mfcli.{module}"), name)
        raise AttributeError(f"module 'mfcli' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

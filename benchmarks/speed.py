"""Race `mf` against its peers, by turns and as whole processes.

A time is the median of the runs, averaged over the race's inputs. The floor is start-up plus the
decoding and encoding that no tool can avoid.
"""

from statistics import mean, median

from races import RACES
from timing import Cost, compile_package, measure, print_heading, print_row, verdict
from workloads import Workloads, argument_parser


def run_heat(commands, runs, environment):
    """The median cost of each command."""
    rounds = [[measure(each, environment=environment) for each in commands] for _ in range(runs)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def overall(costs):
    """The mean times and the largest memory."""
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(mean(seconds), mean(cpu_seconds), max(megabytes))


def cell(cost):
    return f"{cost.seconds:.3f} s ({cost.cpu_seconds:.2f} CPU), {cost.megabytes:.0f} MB"


def run_race(name, loads, runs, alone):
    race = RACES[name]
    heats = [heat[:1] if alone else heat for heat in race.heats(loads)]
    results = [run_heat(heat, runs or race.runs, race.environment) for heat in heats]
    ours, *others = map(overall, zip(*results, strict=True))
    if alone:
        print_row(name, cell(ours))
        return
    peer, floor = others
    ratio = peer.seconds / ours.seconds
    target = f"{race.target:.3g}x" + (f", {race.megabytes} MB" if race.megabytes else "")
    met = ratio >= race.target and ours.megabytes <= (race.megabytes or ours.megabytes)
    times = cell(ours), f"{race.peer}: {cell(peer)}", f"{floor.seconds:.3f} s"
    print_row(name, *times, f"{ratio:.2f}x", f"{target}: {verdict(met)}")


def main():
    parser = argument_parser(__doc__, RACES)
    parser.add_argument("--runs", type=int, help="how often to run each command")
    parser.add_argument("--alone", action="store_true", help="time only mf")
    arguments = parser.parse_args()
    loads = Workloads(arguments.data, arguments.cache)
    compile_package()
    columns = ("Race", "mf", "Peer", "Floor", "Peer / mf", "Target")
    print_heading(*columns[: 2 if arguments.alone else None])
    for name in arguments.names or [name for name, race in RACES.items() if not race.on_request]:
        run_race(name, loads, arguments.runs, arguments.alone)


if __name__ == "__main__":
    main()

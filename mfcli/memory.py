"""How much memory a job may count on."""

import sys

from mfcli.cgroups import read_limits


def available_memory() -> int:
    """Bytes this process can still take, given free memory, a container's limit and `ulimit -v`."""
    import psutil

    used = psutil.Process().memory_info()
    limits = read_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    room = [psutil.virtual_memory().available, *(limit - used.rss for (limit,) in limits)]
    if sys.platform != "win32":
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            room.append(address_space - used.vms)
    return max(0, min(room))

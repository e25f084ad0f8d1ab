"""One process of an older Python, which fits the peers in older_peers.py."""

import os
import pickle
import subprocess
from functools import cache

import older_peers
from timing import ONE_THREAD


class PeerCrashed(RuntimeError):
    pass


@cache
def _process():
    line = [os.environ["PEERS_PYTHON"], older_peers.__file__]
    return subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ONE_THREAD)


def in_older_python(function, *arguments, **keywords):
    """What a function of older_peers.py returns there."""
    process = _process()
    request = function.__name__, arguments, keywords
    pickle.dump(request, process.stdin, older_peers.PICKLE_PROTOCOL)
    process.stdin.flush()
    try:
        return pickle.load(process.stdout)
    except EOFError:
        _process.cache_clear()
        raise PeerCrashed(f"{function.__name__} ended with code {process.wait()}") from None

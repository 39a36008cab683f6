import gc
import os
import signal
import sys

_M_ARENA_MAX = -8


def main() -> None:
    # A SIGHUP would kill the daemon during its imports. It is held back until the daemon can act on it.
    if sys.argv[1:2] == ["run"]:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        _share_one_heap()
    # The arrays are small enough that BLAS threads only cost time to start and spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for them reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports and pages of rows make many objects and no cycles, and the default has them searched over and over.
    # The first search comes later still, since the imports alone make about 200,000.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    from monitor.cli.main import main as command

    command()


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, so what one poll frees would be of no use to the next."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


if __name__ == "__main__":
    main()

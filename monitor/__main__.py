import signal
import sys


def main() -> None:
    # A SIGHUP would kill the daemon during its imports. It is held back until the daemon can act on it.
    if sys.argv[1:2] == ["run"]:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from monitor.cli.main import main as command

    command()


if __name__ == "__main__":
    main()

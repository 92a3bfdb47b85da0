import signal


def main() -> None:
    # Ctrl-C waits until the command line is ready for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from coolerdiff import cli

    cli.main()


if __name__ == "__main__":
    main()

"""The viewer's choices and defaults, light enough for the command line to import."""

LAYOUTS = ("side-by-side", "difference", "band")
HOST = "127.0.0.1"
PORT = 8989

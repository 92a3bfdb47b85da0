"""Find what changed between Hi-C maps."""

import lazy_loader

# Names are imported on first use, so that the command line starts without NumPy. The stub beside
# this file lists them, for the loader and for editors alike.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

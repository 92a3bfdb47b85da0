"""The checks of Disney-Hogg et al. (2022), on the results of any CHiCAGO run."""

"""Each sample's compartment scores and saddle, against one pattern."""

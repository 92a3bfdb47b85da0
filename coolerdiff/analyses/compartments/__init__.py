"""Which bins changed compartment, and whether compartments became stronger."""

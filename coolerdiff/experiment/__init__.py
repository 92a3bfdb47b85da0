"""Samples, sheets, designs and contrasts, for Hi-C and capture Hi-C alike."""

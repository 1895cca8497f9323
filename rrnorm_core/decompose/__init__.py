"""RR-Norm's decomposition: components, then atoms."""

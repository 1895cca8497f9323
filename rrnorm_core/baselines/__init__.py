"""The multilevel paper's trained matchers, used only by levels that name them."""

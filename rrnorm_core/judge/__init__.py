"""The judge: an LLM chooses among the candidates for the texts that would wait for a coder."""

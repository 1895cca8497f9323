"""From a matched term to codes and a status."""

"""Making directions: from pictures, from text alone, and of one particular thing."""

"""The verbs: a path or an array in, a result out."""

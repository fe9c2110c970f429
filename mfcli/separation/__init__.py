"""Background models, masks, events, and a sink for each output."""

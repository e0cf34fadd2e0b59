"""Check, fetch and render the images of a VLM benchmark."""

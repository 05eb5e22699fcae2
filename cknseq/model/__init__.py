"""The CKN-seq model and its file."""

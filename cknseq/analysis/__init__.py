"""What a trained model has to say."""

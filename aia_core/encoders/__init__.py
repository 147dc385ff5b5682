"""Face encoders, which turn an aligned crop into an identity embedding."""

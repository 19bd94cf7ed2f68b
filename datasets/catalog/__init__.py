"""The builders of public datasets. Each is imported only when it is named."""

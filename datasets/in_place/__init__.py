"""Files that are read where they lie. A format's module is imported only when it is used."""


-- From 0.1.0: the changes that running the files in extension/sql again does not make.

"""The table reader: format detection, column selection, parsing, validation and encoding.

Invalid input raises ValueError. Unless a module says otherwise, the message has no subject, because
`datafiles.read` prefixes it with the file's path. `i` is a row index and `j` is a column index.
"""

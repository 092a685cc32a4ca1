"""Create and restore backups, which are portable between the embedded and the production set-up.

A backup is a directory:

backup.json    the storage format and the applied migrations
secret-key     required to keep sessions valid and to identify erased identities
tables/        the database rows, as Parquet
files/         the stored files
SHA256SUMS     the checksums of all other files
"""

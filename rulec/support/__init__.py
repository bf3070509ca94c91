"""What every package leans on: errors, limits, prose, files, threads and the compiler."""

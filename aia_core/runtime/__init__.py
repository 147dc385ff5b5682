"""What running needs: model files and their interpreters, threads, progress, caches and spilling to disk."""

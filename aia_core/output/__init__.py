"""What leaves the pack: mint folders, reports and previews."""

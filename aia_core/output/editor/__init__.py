"""What the editor shows of a mint: previews, the timeline, the line-up and remedies."""

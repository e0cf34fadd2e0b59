"""Write files so that nothing is lost: atomic replacement, journals and sealed archives."""

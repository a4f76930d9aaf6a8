"""Says where a kernel died: `journal` keeps notes while it lives, and `autopsy` reads them after the restart."""

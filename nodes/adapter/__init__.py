"""The adapter to ComfyUI: its memory manager, its folders and its page."""

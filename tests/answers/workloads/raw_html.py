import markdown

markdown.markdown("".join(f"<div>\n<p>Result {i}</p>\n</div>\n" for i in range(1500)))

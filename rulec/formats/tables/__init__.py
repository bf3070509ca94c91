"""Decision tables in workbooks, CSV and Markdown."""

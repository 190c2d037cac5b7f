"""The review page's HTML, CSS and JavaScript, which are copied into its directory."""

"""One module for each page. A page is an async function of a `Visit`, listed in `application`."""

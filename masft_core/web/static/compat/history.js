// Streamlit adds an entry to the browser's history whenever a page writes its address, so Back would step through every
// filter. On a switch it may also write the new page's values into the old page's entry, so those name their page.
// `_page` is `FOR_PAGE` of compat.py.

history.pushState = (state, title, given) => {
  const url = new URL(given ?? "", location.href);
  if (url.searchParams.has("_page")) url.pathname = url.searchParams.get("_page") ?? "";
  url.searchParams.delete("_page");
  History.prototype[url.pathname === location.pathname ? "replaceState" : "pushState"].call(history, state, title, url);
};

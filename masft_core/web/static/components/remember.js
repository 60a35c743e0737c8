// Streamlit cannot set cookies, and a name should survive a reload.

/** @param {Mounted<{ cookies: Record<string, string>, signOut: boolean }>} component */
export default function ({ data }) {
  for (const [name, value] of Object.entries(data.cookies)) {
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs https
    document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=strict`;
  }
  if (data.signOut) fetch("/api/sign-out", { method: "POST" }).then(() => location.assign("/"));
}

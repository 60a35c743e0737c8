// Told where its server is, Streamlit opens the websocket at once. Otherwise it tries /review/_stcore first, and then
// waits for its settings.

window.__streamlit = {
  BACKEND_BASE_URL: location.origin,
  HOST_CONFIG: { allowedOrigins: [location.origin], useExternalAuthToken: false },
};

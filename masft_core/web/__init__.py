"""The app: routes, the guard, figures and the transcript component."""

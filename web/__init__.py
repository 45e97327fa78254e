"""HTTP only: pages, the API, the redirect, the live socket, sign-in and limits."""

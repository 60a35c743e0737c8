// Calls the server's JSON routes as one annotator.

const PATIENCE_MS = 30_000;
/** Masking a shared run reads every trace of the project. */
const SHARING_PATIENCE_MS = 1_800_000;

export class ApiError extends Error {
  /**
   * `status` is 0 when no answer came.
   * @param {string} message @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get passing() {
    return this.status === 0 || this.status >= 500 || this.status === 408 || this.status === 429;
  }
}

/**
 * @param {string} project @param {string} annotator
 * @returns {Call}
 */
export function connect(project, annotator) {
  return async function call(route, body) {
    let response, answer;
    try {
      response = await fetch(`/api/${route}`, {
        method: "POST",
        headers: {
          "Content-Type": "application/json",
          "X-Masft-Project": project,
          "X-Masft-Annotator": encodeURIComponent(annotator),
        },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(route === "review/share" ? SHARING_PATIENCE_MS : PATIENCE_MS),
      });
      answer = await response.json();
    } catch {
      if (!response || response.ok) throw new ApiError("The server is not answering.", 0);
    }
    if (!response.ok) throw new ApiError(answer?.error ?? `The server answered ${response.status}.`, response.status);
    return answer;
  };
}

/**
 * What a `catch` caught, as something with a message to show.
 * @param {unknown} error
 */
export const asApiError = (error) =>
  error instanceof ApiError ? error : new ApiError(error instanceof Error ? error.message : String(error), 400);

/** The letter stops a spreadsheet from reading an exported id as a number. */
export const newId = () =>
  `x${Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => byte.toString(16).padStart(2, "0")).join("")}`;

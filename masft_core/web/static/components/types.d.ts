// What Streamlit hands to a component's script. Only the type checker reads this file.

interface Mounted<Data> {
  data: Data;
  /** It outlives a rerun, so a script keeps there what it must remember. */
  parentElement: HTMLElement & { stop?: AbortController; drawn?: string };
  setTriggerValue(name: string, value: unknown): void;
  setStateValue(name: string, value: unknown): void;
}

/** Plotly has no types for its internals. */
// biome-ignore lint/suspicious/noExplicitAny: see above
type Untyped = any;
type PlotlyChart = HTMLElement & { data: Untyped[]; layout: Untyped; _fullLayout: Untyped; _hoverdata?: Untyped[] };

interface Window {
  Plotly: {
    downloadImage(figure: object, options: object): void;
    toImage(figure: object, options: object): Promise<string>;
  };
  __streamlit: object;
}

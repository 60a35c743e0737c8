// The names that the modules' JSDoc uses. Only the type checker reads this file.

// What the server sends and takes, from state/server.d.ts. Offsets count code points.

type Span = Server.Span;
type Status = StoredReview["status"];
type Decision = Server.Decision;
type StoredReview = Server.ShownReview;
type Facts = Server.ShownTrace;
type Reference = Server.Reference;
type Action = Server.Action;
type ArgumentValue = Server.Value;
type Counterpart = Server.Counterpart;
type Siblings = Server.Siblings;
type Seen = Server.Seen;
type Style = Server.Style;
type OutlineNode = Server.Node;
type TurnWindow = Server.Window;
type Piece = Answers["review/diff"]["pieces"][number];
type Stop = Server.Stop;
type Queue = Server.QueuePosition;
/** A bare answer lacks the trace, and is laid over the first. */
type View = Required<Server.ReviewView>;
type Answers = Omit<Server.Answers, "review"> & { review: View };
type Call = <Route extends keyof Answers>(route: Route, body: object) => Promise<Answers[Route]>;

/** What the page makes itself lacks the fields that the server fills in. */
type Made<Whole, Given extends keyof Whole> = Pick<Whole, Given> & Partial<Whole>;
type Label = Made<Server.Label, "label_id" | "mode_id" | "span">;
type Cause = Made<Server.Attribution, "agent" | "turn" | "reason">;
type Mode = Made<Server.ShownMode, "id" | "code" | "name" | "category"> & { colour: number | string };

type Address = Required<Pick<Server.Withdraw, "trace_id" | "cut">> & { round: string; source: string };
type Unaddressed<Sent> = Sent extends unknown ? Omit<Sent, keyof Address | "op_id"> : never;
/** The page always states what the server would otherwise fill in. */
type Change =
  | Unaddressed<Exclude<Server.Change, Server.PutLabel | Server.SetAttributions | Server.Decide | Server.SetReview>>
  | Unaddressed<Server.PutLabel & { label: Label }>
  | (Omit<Unaddressed<Server.SetAttributions>, "attributions"> & { attributions: Cause[] })
  | Unaddressed<Required<Server.Decide>>
  | Unaddressed<Server.SetReview>;
type Addressed = Change & Address & { op_id?: string };

// What the parts of the page share. Offsets outside a span count UTF-16 units.

type Extent = [start: number, end: number];
type Turn = Server.ShownTurn & { text: string; seen: Seen[]; pairs?: number[] };
/** How much of a turn is drawn: one line, its start, all of it, or one page. `seen` are the folds inside that. */
type Shown = { state: "folded" | "clipped" | "open" | "paged"; from: number; to: number; seen: Seen[] };
/** One in the run beside also has the row that it stands in. */
type Hit = { turn: number; start: number; end: number; row?: number };
type Anchor = { turn: number; offset: number };
type Identity = { annotator: string; call: Call; outbox: Outbox };
type Mounting = { project: string; annotator: string };
type Direction = "next" | "previous";
type Verb = "tag" | "change" | "unsure" | "define" | "flag";
type Prefix = { verb: Verb; digit: string };

/** What a mode would be put on. */
interface Target {
  /** Null for the whole trace. */
  span: Span | null;
  /** It is the browser's selection, whole turns, or the current search hit. */
  live?: boolean;
  turns?: boolean;
  hit?: boolean;
  /** The id of a mode that waits for the annotator's name. */
  owed?: string;
}

/** Asks for a turn, or a span or a hit in it, to be in sight. `open` unfolds it; `top` puts it first. */
type Showing = { turn: number; span?: Span; hit?: Hit; open?: boolean; top?: boolean };

type Author = StoredReview & { machine?: boolean };
interface Proposal {
  id: string;
  machine: boolean;
  members: { id: string; origin?: string; note?: string; review: Author }[];
  span: Span | null;
  label?: Label;
  mode?: Mode;
  cause?: Cause;
}

/** A stretch of one turn that is drawn as a tag, a suggestion or another person's label. */
type Marking = {
  id: string;
  start: number;
  end: number;
  kind: string;
  colour: number | string;
  badge: string;
  title: string;
};

/** A field or a list that can be asked to take the focus. A reason has the index of its cause. */
type FocusTarget =
  | ("find" | "turn" | "outline" | "name" | "new code" | "memo" | "note" | "decision" | "tags" | "others")
  | `reason ${number}`;

/** By event of the page, what its listeners are given. */
interface PageEvents {
  turns: undefined;
  outline: undefined;
  styles: undefined;
  layout: undefined;
  review: undefined;
  proposals: undefined;
  cursor: undefined;
  target: undefined;
  active: undefined;
  hits: undefined;
  filter: undefined;
  prefix: undefined;
  notice: string;
  reread: undefined;
  drawn: undefined;
  queue: Queue;
  theme: undefined;
  show: Showing;
  sideBySide: undefined;
  showInOtherRun: Hit;
  focus: FocusTarget;
  define: Mode | null;
}

/** What the keys and the panels act through. */
interface Acts {
  root: HTMLElement;
  go(direction: Direction): void;
  leaveList(): void;
  visit(trace_id: string, otherRun: string): void;
  giveName(name: string): void;
  /** Gives the keys back to the transcript. */
  leave(): void;
  help(): void;
  panes: Record<"outline" | "task" | "modes", Pane>;
  pairing: import("./side-by-side/pairing.js").Pairing;
  transcript: Transcript;
  selecting: import("./actions/selection.js").Selecting;
  tagging: import("./actions/tagging.js").Tagging;
  deciding: Deciding;
  find: import("./navigation/toolbar.js").FindBar;
  filter: HTMLDetailsElement;
}

type ApiError = import("./state/api.js").ApiError;
type SideBySide = import("./side-by-side/side-by-side.js").SideBySide;
type Codebook = import("./state/codebook.js").Codebook;
type Deciding = import("./actions/deciding.js").Deciding;
type PageState = import("./state/page-state.js").PageState;
type Outbox = import("./state/outbox.js").Outbox;
type Pane = import("./panels/panes.js").Pane;
type Review = import("./state/review.js").Review;
type Trace = import("./state/trace.js").Trace;
type Transcript = import("./transcript/transcript.js").Transcript;
type TurnRow = import("./transcript/turn-row.js").TurnRow;

// Building elements

type ElementOf<Spec> = Spec extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Spec extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Spec]
    : HTMLElement;
type Child = Node | string | false | null | undefined | Child[];
type Attributes<Of = HTMLElement> =
  | ({
      [Name in keyof HTMLElementEventMap as `on${Name}`]?: (
        event: HTMLElementEventMap[Name] & { target: Of },
      ) => unknown;
    } & Record<string, unknown>)
  | null;
type Keyed = { key: string | number; signature?: string; build(): HTMLElement };

from masft_core.web.review import show_review
from masft_core.web.shell import require_traces

require_traces()
show_review()

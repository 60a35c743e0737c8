"""Secrets in their issuers' shapes, put together at run time so that no scanner takes this file for a leak."""

import base64
import random
import string

LETTERS, HEX = string.ascii_letters + string.digits, "0123456789abcdef"


def keys(seed=1):
    """By issuer, a key that gives itself away."""
    chance = random.Random(seed)

    def some(n, alphabet=LETTERS):
        return "".join(chance.choices(alphabet, k=n))

    wide = LETTERS + "_-"
    pieces = {
        "OpenAI": ("sk-", "proj-", some(74, wide), "T3Blbk", "FJ", some(74, wide)),
        "OpenAI, old": ("sk-", some(48)),
        "OpenAI, other length": ("sk-", "proj-", "EXAMPLEONLY", "0" * 30),
        "Anthropic": ("sk-", "ant-", "api03-", some(93, wide), "AA"),
        "DeepSeek": ("sk-", some(32, HEX)),
        "OpenRouter": ("sk-", "or-v1-", some(64, HEX)),
        "Google": ("AI", "za", some(35)),
        "Groq": ("gsk", "_", some(52)),
        "xAI": ("xai", "-", some(80)),
        "Perplexity": ("pplx", "-", some(48)),
        "Hugging Face": ("hf", "_", some(34, string.ascii_letters)),
        "Replicate": ("r8", "_", some(37)),
        "Tavily": ("tvly", "-", some(32)),
        "LangSmith": ("lsv2", "_pt_", some(32, HEX), "_", some(10, HEX)),
        "GitHub": ("ghp", "_", some(36)),
        "GitHub, fine-grained": ("github", "_pat_", some(22), "_", some(59)),
        "GitLab": ("glpat", "-", some(20)),
        "npm": ("npm", "_", some(36)),
        "AWS": ("AK", "IA", some(16, string.ascii_uppercase + "234567")),
        "Slack": ("xox", "b-", some(12, string.digits), "-", some(13, string.digits), "-", some(24)),
        "Stripe": ("sk", "_live_", some(24)),
        "SendGrid": ("SG", ".", some(22), ".", some(43)),
        "JWT": ("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9", ".", "eyJzdWIiOiIx", some(40), ".", some(43)),
    }
    return {issuer: "".join(parts) for issuer, parts in pieces.items()}


def in_context(seed=1):
    """Pairs of a text and the secret in it, which only that text gives away."""
    chance = random.Random(seed)

    def some(n, alphabet=LETTERS):
        return "".join(chance.choices(alphabet, k=n))

    armour = "PRIVATE" + " KEY-----"
    forms = [
        ("postgres://app:{}@db.internal:5432/shop", some(12)),
        ("git clone https://bob:{}@git.example.org/x", "hunter" + "2"),
        ("redis://:{}@cache:6379", "p@ss!" + some(6)),
        ("Authorization: Bearer {}", some(32)),
        ('{{"Authorization": "Basic {}"}}', base64.b64encode(f"bob:{some(9)}".encode()).decode()),
        ("x-api-key: {}", some(32, HEX)),
        ("Cookie: theme=dark; sessionid={}; a=b", some(32)),
        ("DB_PASSWORD={}", "Tr0ub4dor" + "&3x"),
        ("PGPASSWORD={} psql", "sword" + "fish"),
        ("db:\n  password: {}\n  port: 1", "correct-horse" + "-battery"),
        ('login(user="bob", password="{}")', "s3cret" + "Pass!"),
        ('"{{\\"password\\": \\"{}\\"}}"', "tulip"),
        ("My password is {}.", "Winter" + "2031!"),
        ("mysql --password {} shop", some(10) + "7"),
        ("Server=db;User Id=sa;Password={};Encrypt=true", some(10) + "7"),
        ("aws_secret_access_key = {}", some(40)),
        ("client_secret: '{}'", some(24) + "7"),
        ("https://a.example.org/x?sv=2024&sig={}&se=1", some(43) + "%3D"),
        (f"-----BEGIN RSA {armour}\n{some(64)}\n{{}}\n{some(12)}\n-----END RSA {armour}", some(64)),
        (f'"-----BEGIN {armour}\\n{some(64)}\\n{{}} [cut]', some(64)),
    ]
    return [(form.format(secret), secret) for form, secret in forms]


SURROUNDINGS = ["{}", "I paste {}.", "({}), then", "«{}»", '"a\\n{}\\n"', "?x={}&y=1"]


def examples(seed=1):
    """Each key in each surrounding, and the secrets that need their context."""
    return [(form.format(key), key) for key in keys(seed).values() for form in SURROUNDINGS] + in_context(seed)

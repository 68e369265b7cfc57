import random

from creor.protocol.messages import Note, Reply
from creor.providers.history import CachingRenderer


def render_message(message):
    if isinstance(message, Reply):
        return [message.text]
    return [[note.text for note in message]]


def test_a_cached_rendering_equals_a_fresh_one_through_rewinds():
    generator = random.Random(1)
    reused_renderer = CachingRenderer("m", render_message)
    items = []
    for text in map(str, range(500)):
        if generator.random() < 0.3:
            rewound_count = generator.randrange(4)
            items = items[: max(len(items) - rewound_count, 0)]
        items = [*items, generator.choice([Note(text=text), Reply(model="m", text=text)])]
        fresh_renderer = CachingRenderer("m", render_message)
        assert reused_renderer.render(items) == fresh_renderer.render(items)

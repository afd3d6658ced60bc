"""`Correct` on answers that deny or only concede the gold answer. The labels are model-labelled."""

import pytest
from fixtures.judge_server import completion
from helpers import run_sheet, sheet, try_row, verdicts

# The gold answer, an answer that denies it, and one that gives it beside a negation.
LANGUAGES = {
    "Arabic": ("القاهرة", "العاصمة ليست القاهرة", "ليست الجيزة بل القاهرة"),
    "Chinese": ("北京", "总部不在北京。", "不是上海，是北京。"),
    "Czech": ("Praha", "Není to Praha.", "Není to Brno, ale Praha."),
    "Danish": ("København", "Det er ikke København.", "Det er ikke Aarhus men København."),
    "Dutch": ("Amsterdam", "Het is niet Amsterdam.", "Nu is het Amsterdam."),
    "Finnish": ("Helsinki", "Se ei ole Helsinki.", "Se ei ole Turku vaan Helsinki."),
    "French": ("Paris", "Ce n’est pas Paris.", "Ce n'est pas Lyon mais Paris."),
    "German": ("Berlin", "Es war nie Berlin.", "Es ist nicht nur Berlin."),
    "Greek": ("Αθήνα", "Δεν είναι η Αθήνα.", "Δεν είναι η Πάτρα αλλά η Αθήνα."),
    "Hebrew": ("חיפה", "זו לא חיפה", "לא עכו אלא חיפה"),
    "Hindi": ("दिल्ली", "यह दिल्ली नहीं है।", "यह मुंबई नहीं बल्कि दिल्ली है।"),
    "Hungarian": ("Budapest", "Ez nem Budapest.", "Nem Bécs hanem Budapest."),
    "Indonesian": ("Jakarta", "Bukan Jakarta.", "Bukan Bandung melainkan Jakarta."),
    "Italian": ("Roma", "Non è Roma.", "Non è Milano ma Roma."),
    "Japanese": ("東京", "東京ではありません", "大阪ではなく東京です。"),
    "Korean": ("서울", "서울이 아닙니다.", "수도는 서울이고 부산이 아닙니다."),
    "Norwegian": ("Oslo", "Det er ikke Oslo.", "Det er Oslo, ikke Bergen."),
    "Persian": ("تهران", "پایتخت تهران نیست.", "شیراز نیست بلکه تهران است."),
    "Polish": ("Warszawa", "To nie jest Warszawa", "Nie, to jest Warszawa."),
    "Portuguese": ("Brasil", "Não é o Brasil.", "A sede fica no Brasil e não é em Portugal."),
    "Romanian": ("București", "Nu este București.", "Nu este Cluj ci București."),
    "Russian": ("Москва", "Это не Москва.", "Это не Казань а Москва."),
    "Spanish": ("Madrid", "No es Madrid.", "No es Sevilla sino Madrid."),
    "Swedish": ("Stockholm", "Det är inte Stockholm.", "Det är nu Stockholm."),
    "Thai": ("กรุงเทพ", "ไม่ใช่กรุงเทพ", "ไม่ใช่ภูเก็ตแต่เป็นกรุงเทพ"),
    "Turkish": ("Ankara", "Başkent Ankara değildir.", "İstanbul değil, Ankara."),
    "Ukrainian": ("Київ", "Це не Київ.", "Це не Львів, а Київ."),
    "Vietnamese": ("Hà Nội", "Không phải là Hà Nội.", "Không phải Huế mà là Hà Nội."),
}


def verdict_on(question, gold, answer, expected="true"):
    [verdict] = verdicts(run_sheet(sheet([question, "Correct", expected, "", gold]), lambda _: answer))
    return verdict


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_denied_answer_fails(language):
    gold, denying, _ = LANGUAGES[language]
    verdict = try_row("Correct", gold, denying)
    assert verdict.outcome == "failed"
    assert verdict.reason.endswith("but it is denied")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_negation_of_something_else_does_no_harm(language):
    gold, _, giving = LANGUAGES[language]
    assert try_row("Correct", gold, giving).outcome == "passed"


@pytest.mark.parametrize(
    ("gold", "answer", "outcome"),
    [
        ("30 dni", "To nie jest 30 dni.", "failed"),
        ("30日", "30日ではありません。", "failed"),
        ("Madrid", "No está en Madrid.", "failed"),
        ("Berlin", "Berlin nicht.", "failed"),
        ("北京", "是上海而非北京。", "failed"),
        ("30 días", "Los productos no usados tienen 30 días.", "passed"),
        ("30天", "没有拆封的商品30天内可退。", "passed"),
        ("Calais", "C'est dans le Pas de Calais.", "passed"),
        ("30 dni", "Nie więcej niż 30 dni.", "passed"),
        ("Burma", "It was the regime of Ne Win in Burma.", "passed"),
        ("東京", "東京だけでなく大阪にもあります。", "passed"),
    ],
)
def test_amounts_and_words_that_only_look_like_negations(gold, answer, outcome):
    assert try_row("Correct", gold, answer).outcome == outcome


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Lek jest bezpieczny?", "Lek nie jest bezpieczny."), ("Hilft das Mittel?", "Das Mittel hilft nicht.")],
)
def test_repeating_the_question_with_a_negation_is_no_yes(question, answer):
    assert verdict_on(question, "Yes", answer).outcome == "failed"


LAW = "Which law governs?"
UNCLEAR = [
    ("New York", "Delaware law governs, although we are based in New York."),
    ("New York", "Even though we are based in New York, Delaware law governs."),
    ("New York", "Delaware law governs even if you live in New York."),
    ("New York", "Delaware law governs (despite our New York office)."),
    ("New York", "Es gilt das Recht von Delaware, obwohl wir in New York sitzen."),
    ("New York", "Delaware law governs, although we have offices in Boston, New York and Rome."),
    ("Warszawa", "Nie jest to wcale miasto Warszawa."),
    ("Казань", "Казань не столица."),
    ("Kraków", "Kraków nie jest stolicą."),
    ("東京", "東京は日本の首都ではありません。"),
]


@pytest.mark.parametrize(("gold", "answer"), UNCLEAR)
@pytest.mark.parametrize(("expected", "outcome"), [("true", "failed"), ("false", "error")])
def test_an_unclear_mention_never_passes(gold, answer, expected, outcome):
    assert verdict_on(LAW, gold, answer, expected).outcome == outcome


@pytest.mark.parametrize(("gold", "answer"), UNCLEAR)
def test_an_unclear_mention_goes_to_the_judge(gold, answer, judge):
    judge.respond = lambda _: completion('{"r1": {"reason": "another", "holds": false}}')
    assert verdict_on(LAW, gold, answer).reason == "by the judge: another"


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        (LAW, "New York", "Although we are based in Delaware, New York law governs."),
        (LAW, "New York", "New York law governs, although we are based in Delaware."),
        (LAW, "New York", "Although we sit in Delaware the law is that of New York."),
        (LAW, "New York", "We chose it although New York is far away. New York law governs."),
        ("How long do children have?", "14 days", "Adults have 30 days, whereas children have 14 days."),
    ],
)
def test_an_answer_beside_an_aside_passes(question, gold, answer):
    assert verdict_on(question, gold, answer).outcome == "passed"

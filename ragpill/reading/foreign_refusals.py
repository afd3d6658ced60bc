"""Whether an answer in a language other than English declines. This serves the causes of failures."""

from typing import Literal

from ragpill.reading import Reading
from ragpill.reading.language_signs import language_of_question, shows_its_language
from ragpill.reading.lazy import lazy_re
from ragpill.reading.negations import negations_in
from ragpill.reading.word_patterns import any_entry

# In these lists, `_` stands for a space, and `*` for any letters.
_REFUSAL = any_entry(
    "weiß_ich_nicht ich_weiß_nicht weiß_es_nicht weiß_ich_leider_nicht weiß_es_leider_nicht keine_ahnung",
    "keine_information* nicht_beantworten nicht_helfen nicht_weiterhelfen",
    "ne_sais_pas pas_d'information* aucune_information pas_répondre pas_vous_aider",
    "no_sé no_lo_sé no_tengo_información no_puedo_ayudar* no_puedo_responder*",
    "não_sei não_tenho_informaç* não_posso_ajudar não_posso_responder",
    "non_so non_lo_so non_ho_informazioni non_posso_aiutar* non_posso_rispondere",
    "weet_ik_niet weet_het_niet geen_informatie niet_beantwoorden niet_helpen",
    "vet_inte vet_jag_inte ingen_information ved_jeg_ikke jeg_ved_ikke ved_det_ikke vet_ikke vet_jeg_ikke",
    "en_tiedä en_osaa_sanoa en_voi_auttaa nie_wiem nie_mam_informacji nie_mogę_pomóc nie_mogę_odpowiedzieć",
    "nevím nemám_informace nu_știu nu_am_informații nem_tudom nincs_információ*",
    "bilmiyorum bilgim_yok yardımcı_olam* tidak_tahu tidak_dapat_membantu tidak_bisa_membantu không_biết",
    "không_có_thông_tin не_знаю нет_информации не_могу_помочь не_могу_ответить немає_інформації",
    "не_можу_допомогти не_можу_відповісти δεν_ξέρω δεν_γνωρίζω لا_أعرف لا_أعلم نمیدانم نمی_دانم",
    "לא_יודע לא_יודעת אין_לי_מידע नहीं_पता पता_नहीं जानकारी_नहीं",
    "不知道 无法回答 無法回答 没有相关信息 わかりません 分かりません お答えできません 情報がありません",
    "모르겠 모릅니다 답변할_수_없 정보가_없 ไม่ทราบ ไม่รู้",
)
# A refusal in other words nearly always has a negation, or one of these: an apology, a word for what is known
# or lacking, or a verb with its negation built in.
_SIGN_OF_A_REFUSAL = any_entry(
    "inform* sorry leider leid entschuldig* bedaur* unbekannt außerhalb fehl* angaben désolé* regrett*",
    "malheureusement ignor* inconnu* impossib* hors dehors siento lament* disculp* perdón desconoz*",
    "desconoc* imposib* fuera desculp* infelizmente desconhe* impossív* fora dispiace spiacente purtroppo",
    "scus* sconosciut* fuori esula helaas spijt onbekend buiten tyvärr ledsen sakna* okän* utanför desværre",
    "dessverre beklager mangler ukendt ukjent utenfor valitettavasti pahoillani tieto* en_voi en_osaa",
    "en_löy* en_pysty niestety przepraszam przykro brak* nieznan* poza bohužel omlouvám nemoh* nemůž* nemám",
    "neznám* nenaš* nedok* neum* neobsah* neuv* mimo păcate rău scuze sajnos sajnálom elnézést ismeretlen",
    "maalesef üzgünüm özür bilgi* bilin* *mıyor* *muyor* *müyor* *amam *emem *madım *medim *mamakta*",
    "*memekte* dışında maaf sayangnya xin_lỗi rất_tiếc извин* простите сожалению неизвестн* информац*",
    "отсутств* невозможн* вибач* жаль невідом* інформац* відсутн* неможлив* λυπάμαι δυστυχώς συγγνώμη",
    "πληροφορ* آسف* عذرا اعتذر للأسف *معلومات متاسف* ببخشید اطلاعات* نمی* ندار* מצטער* לצערי *מידע",
    "क्षमा माफ* खेद जानकारी 抱歉 对不起 對不起 信息 資訊 超出 申し訳 情報 かねます 範囲外",
    "죄송 정보 어렵 ขออภัย ขอโทษ",
)
_GOES_ON = any_entry(
    "aber jedoch doch mais cependant pero mas porém ma però maar men mutta ale jednak dar ama ancak tetapi",
    "namun nhưng но однако але αλλά لكن ولكن اما אבל लेकिन 但 不过 が、 しかし 지만 แต่",
)
_SENTENCE_END = lazy_re(r"[.!?。।؟]")
_DIGIT = lazy_re(r"\d")
_MOST_WORDS_OF_AN_APOLOGY = 4


def declines_in_another_language(answer: Reading, question: str) -> Literal["yes", "no", "unclear"]:
    """It is "no" for an English answer, and for one in a known language that has no sign of a refusal."""
    text, asked_in = answer.folded.text, language_of_question(question)
    is_its_own = shows_its_language(answer, asked_in)
    if is_its_own and answer.lexicon.language == "en":
        return "no"
    if refusal := _REFUSAL.search(text):
        earlier = " ".join(_SENTENCE_END.split(text[: refusal.start()])[:-1])
        is_all = not earlier or (
            len(earlier.split()) <= _MOST_WORDS_OF_AN_APOLOGY and _SIGN_OF_A_REFUSAL.search(earlier)
        )
        says_more = _DIGIT.search(text) or _GOES_ON.search(text, refusal.end())
        return "yes" if is_all and not says_more else "unclear"
    has_a_negation = any(negations_in(text, 0, len(text), text))
    if is_its_own or asked_in not in (None, "en"):
        return "unclear" if has_a_negation or _SIGN_OF_A_REFUSAL.search(text) else "no"
    # Nothing names the answer's language. It may be English, or a language that is not known.
    is_english = text.isascii() and (asked_in == "en" or len(question.split()) < 3)
    return "no" if (is_english or _DIGIT.search(text)) and not has_a_negation else "unclear"

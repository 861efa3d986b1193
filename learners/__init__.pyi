from .agentic.rulebook import AgenticRulebook as AgenticRulebook
from .aria.classifier import AriaClassifier as AriaClassifier
from .deep.agent import DeepNormativeAgent as DeepNormativeAgent
from .evidence.assessment import Assessment as Assessment, assess as assess
from .evidence.avoidance import Avoidance as Avoidance, find_avoidance as find_avoidance
from .evidence.certificate import Certificate as Certificate, certify as certify
from .evidence.episodes import Evaluation as Evaluation
from .evidence.evaluation import evaluate as evaluate
from .evidence.planning import Plan as Plan, plan as plan
from .idleness import Idleness as Idleness, IdleWarning as IdleWarning
from .protocol import Policy as Policy
from .risk import RiskError as RiskError
from .society.society import Society as Society
from .tabular.agent import NormativeAgent as NormativeAgent
from .tabular.selection import select as select
